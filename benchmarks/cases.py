"""Every public function and command, on generated inputs, each beside a classical baseline.

A case takes a size and returns the call to time and the baseline's. Its folder is a scratch one.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.optimize import quadratic_assignment
from scipy.sparse import diags_array
from scipy.sparse.linalg import spsolve
from skimage import data as bundled
from sklearn.decomposition import PCA, FastICA

import qfr
from benchmarks.images import ransac
from qfr.imaging import bucket_signals, hadamard_patterns, reconstruct, resize
from qfr.studies import datasets
from tests.matrices import random_matrix
from tests.photographs import turn, warped
from tests.point_sets import noisy_pairs

CASES = {}
RNG = np.random.default_rng(2027)


def case(name, baseline, *sizes):
    return lambda make: CASES.setdefault(name, (make, baseline, sizes))[0]


def matrix_case(name, ours, theirs, *sizes):
    @case(name, "NumPy", *sizes)
    def make(size):
        matrix = random_matrix(RNG, size, 15)
        return lambda: ours(matrix), lambda: theirs(matrix)


def divergence(x, y):
    ratio = x @ np.linalg.inv(y)
    return np.trace(ratio) - np.linalg.slogdet(ratio)[1] - len(x)


matrix_case("encode", qfr.encode, lambda a: a / np.linalg.norm(a), 30, 300)
matrix_case("solve", lambda a: qfr.solve(a, a[0]), lambda a: np.linalg.solve(a, a[0]), 30, 1000)
matrix_case("inv", qfr.inv, np.linalg.inv, 12, 120)
matrix_case("eigh", qfr.eigh, np.linalg.eigh, 24, 240)
matrix_case("trace", qfr.trace, np.trace, 30, 1000)
matrix_case("det", qfr.det, np.linalg.det, 12, 120)
matrix_case("logdet", lambda a: qfr.logdet(a, method="histogram"), np.linalg.slogdet, 30, 1000)
matrix_case("divergence", lambda a: qfr.divergence(a @ a, a), lambda a: divergence(a @ a, a), 6, 60)


def sparse_case(name, *sizes, **keywords):
    @case(name, "SciPy's spsolve", *sizes)
    def make(size):
        matrix = diags_array(
            [0.4, -1, 4, -1, 0.4], offsets=range(-2, 3), shape=(size, size)
        ).tocsc()
        b = RNG.normal(size=size)
        return lambda: qfr.solve(matrix, b, tol=1e-3, **keywords), lambda: spsolve(matrix, b)


sparse_case("solve by QSVT, banded", 100, 100_000, solver="qsvt")
sparse_case("solve by HHL on the walk, banded", 100, 100_000, oracle="block")


def people(count, each=3):
    """Smooth random faces, `each` to a person, and their labels."""
    looks = gaussian_filter(RNG.normal(size=(count, 1, 48, 40)), 3, axes=(2, 3))
    moods = gaussian_filter(RNG.normal(size=(count, each, 48, 40)), 3, axes=(2, 3))
    return np.exp(4 * looks + moods).reshape(-1, 48, 40), np.repeat(np.arange(count), each)


def photograph(megapixels):
    side = int(1000 * megapixels**0.5)
    picture = Image.fromarray(bundled.coffee()).resize((side * 4 // 3, side * 3 // 4), 3)
    picture.save("photo.jpg")
    return np.asarray(picture.convert("L")) / 255


@case("QPCA", "PCA", 40, 400)
def qpca(samples):
    rows = people(samples, 1)[0].reshape(samples, -1)
    return lambda: qfr.QPCA(20).fit(rows), lambda: PCA(20, svd_solver="full").fit(rows)


@case("QICA", "FastICA", 3, 30)
def qica(sources):
    rows = RNG.laplace(size=(2000, sources)) @ random_matrix(RNG, sources, 5)
    return lambda: qfr.QICA().fit_transform(rows), lambda: FastICA().fit_transform(rows)


@case("FaceRecognizer.fit, people", "the twin", 10, 100)
def enrol(count):
    faces = people(count)
    return [lambda twin=twin: qfr.FaceRecognizer(classical=twin).fit(*faces) for twin in (0, 1)]


@case("FaceRecognizer.predict, probes", "the twin", 10, 100)
def identify(probes):
    faces = people(10, 10)
    models = [qfr.FaceRecognizer(classical=twin).fit(*faces) for twin in (0, 1)]
    return [lambda model=model: model.predict(faces[0][:probes]) for model in models]


@case("read_image, megapixels", "Pillow to floats", 1.2, 12, 48)
def read_image(megapixels):
    photograph(megapixels)
    return lambda: qfr.read_image(
        "photo.jpg"
    ), lambda: np.asarray(Image.open("photo.jpg").convert("L")) / 255


@case("ghost_image, megapixels", "Poisson draws", 1.2, 12)
def ghost_image(megapixels):
    picture = photograph(megapixels)
    means = picture * (1e7 / picture.sum())
    return lambda: qfr.ghost_image(picture, 1e7), lambda: RNG.poisson(means)


@case("reconstruct, side", "a linear solve", 16, 64)
def single_pixel(side):
    patterns = hadamard_patterns(side)
    buckets = bucket_signals(resize(bundled.coins(), side, side), patterns)
    rows = patterns.reshape(len(patterns), -1)
    return lambda: reconstruct(patterns, buckets), lambda: np.linalg.solve(rows, buckets)


@case("match_images, megapixels", "SIFT and RANSAC on equal pixels", 0.3, 12)
def match_images(megapixels):
    first = photograph(megapixels)
    second = warped(first, turn(first.shape, 20, 0.9))
    return lambda: qfr.match_images(first, second), lambda: ransac(first, second, 130_000)


def annealed(matrix):
    model = qfr.optimize.to_dimod(matrix)
    return lambda: SimulatedAnnealingSampler().sample(model, num_reads=100)


@case("solve_qubo", "100 annealing reads", 14, 140)
def solve_qubo(size):
    matrix = RNG.normal(size=(size, size))
    return lambda: qfr.solve_qubo(matrix), annealed(matrix)


@case("independent_set", "100 annealing reads", 14, 140, 1400)
def independent_set(size):
    graph = datasets.conflicts(size)
    return lambda: qfr.independent_set(graph), annealed(1.5 * np.triu(graph) - np.eye(size))


@case("QaoaObjective", "its energy alone", 12, 22)
def objective(size):
    function, angles = qfr.QaoaObjective(RNG.normal(size=(size, size)), 3), RNG.random(6)
    return lambda: function(angles), lambda: function.energy(angles)


@case("solve_qap", "one start of FAQ", 15, 150)
def solve_qap(size):
    pair = RNG.integers(100, size=(2, size, size))
    return lambda: qfr.solve_qap(*pair), lambda: quadratic_assignment(*pair)


@case("KBGMw.fit, nodes", "equal weights", 8, 40)
def kbgmw_fit(size):
    pairs = noisy_pairs(RNG, 20, size)
    return [lambda w=w: qfr.KBGMw(weights=w).fit(*pairs) for w in (None, "equal")]


@case("KBGMw.predict, nodes", "qfr's RRWM", 10, 60)
def kbgmw_predict(size):
    pairs = noisy_pairs(RNG, 2, size)
    models = [qfr.KBGMw(weights="equal", solver=s).fit(*pairs) for s in ("tabu", "rrwm")]
    return [lambda model=model: model.predict(pairs[0][:1]) for model in models]


@case("solve on fake_torino", "ideal Aer", 2, 4)
def noisy_solve(size):
    matrix = random_matrix(RNG, size, 4)
    run = {"shots": 4096, "check": False}
    return [
        lambda b=b: qfr.solve(matrix, matrix[0], backend=b, **run) for b in ("fake_torino", None)
    ]


@case("estimate", "resources", 2, 256)
def estimate(size):
    matrix, device = random_matrix(RNG, size, 4), {"backend": "fake_torino"}
    return (
        lambda: qfr.estimate(qfr.solve, matrix, matrix[0], **device),
        lambda: qfr.resources("solve", size, **device),
    )


@case("export", "solve", 4, 32)
def export(size):
    matrix = random_matrix(RNG, size, 4)
    result = qfr.solve(matrix, matrix[0])
    return lambda: qfr.export(result, "a.qasm"), lambda: qfr.solve(matrix, matrix[0])


@case("Result.save", "solve", 4, 128)
def save(size):
    matrix = random_matrix(RNG, size, 4)
    result = qfr.solve(matrix, matrix[0])
    return lambda: result.save("a.qfr"), lambda: qfr.solve(matrix, matrix[0])


def shell(*words):
    """A call that runs Python with these arguments, and returns its peak memory."""
    # A child of this large process would inherit its high-water mark, so a small one starts it.
    launch = "import os, sys; _, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], "
    launch += "sys.argv[1:]), 0); print(used.ru_maxrss); sys.exit(status != 0)"
    command = [sys.executable, "-Sc", launch, sys.executable, *words]
    return lambda: int(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])


def command_case(line, *sizes, prepare=None):
    @case(f"qfr {re.split(' [{]| --[ops]| model', line)[0]}", "importing Qiskit and Aer", *sizes)
    def make(size):
        files = prepare(size) if prepare else None
        words = line.format(files or size).split()
        return shell("-m", "qfr", *words), shell("-c", "import qiskit, qiskit_aer")


def matrix_file(size):
    np.savetxt("a.csv", random_matrix(RNG, size, 15), delimiter=",")
    np.savetxt("b.csv", RNG.normal(size=size))
    return "a.csv"


def face_folder(count):
    for index, (face, person) in enumerate(zip(*people(count), strict=True)):
        Path("faces", str(person)).mkdir(parents=True, exist_ok=True)
        np.save(f"faces/{person}/{index % 3}.npy", face)
    return "faces"


def gallery_file(count):
    face_folder(count)
    qfr.FaceRecognizer().fit(*people(count)).save("gallery.npz")
    return "gallery.npz"


def photo_files(megapixels):
    first = photograph(megapixels)
    Image.fromarray((255 * warped(first, turn(first.shape, 20, 0.9))).astype("u1")).save("b.jpg")
    return "photo.jpg"


def graph_file(size):
    np.savetxt("graph.txt", np.argwhere(np.triu(datasets.conflicts(size))), "%d")
    return "graph.txt"


def qap_file(size):
    np.savetxt(
        "a.dat", RNG.integers(100, size=(2 * size, size)), "%d", header=str(size), comments=""
    )
    return "a.dat"


def keypoint_files(size):
    Path("points").mkdir()
    for index, points in enumerate(datasets.keypoints(size=size, jitter=0.02)[:8]):
        np.savetxt(f"points/{index}.txt", points)
    qfr.KBGMw(weights="equal").fit(*noisy_pairs(RNG, 2, size)).save("model.json")
    return "points"


def bucket_file(side):
    np.savetxt("buckets.txt", RNG.normal(size=side**2))
    return "buckets.txt"


def stack_file(frames):
    np.save("stack.npy", RNG.poisson(people(1, 1)[0][0] / 20, (frames, 48, 40)).astype("u2"))
    return "stack.npy"


def study_file(cells):
    Path("a.toml").write_text(f"task = 'linalg'\nshots = 20000\nseed = {[*range(cells)]}")
    return "a.toml"


command_case("--help", 1)
command_case("jobs", 1)
command_case("circuits {}", 1, prepare=lambda _: "examples")
command_case("resources solve --size {}", 4, 10**6)
command_case("demo --people {}", 2, 12)
command_case("solve {} b.csv", 10, 1000, prepare=matrix_file)
command_case("trace {}", 10, 1000, prepare=matrix_file)
command_case("det {}", 10, 100, prepare=matrix_file)
command_case("divergence {0} {0}", 4, 40, prepare=matrix_file)
command_case("ghost {} --photons 1e7 --out a.png", 1.2, 12, prepare=photo_files)
command_case("frames {} --out a.png", 100, 10_000, prepare=stack_file)
command_case("reconstruct {} --out a.png", 32, 512, prepare=bucket_file)
command_case("enroll {} --out gallery.npz --replace", 3, 30, prepare=face_folder)
command_case("identify {} faces/0/0.npy", 3, 30, prepare=gallery_file)
command_case("verify {} faces/0/0.npy 0", 3, prepare=gallery_file)
command_case("evaluate {} --train 2", 3, 30, prepare=face_folder)
command_case("match {} b.jpg", 0.3, 12, prepare=photo_files)
command_case("search {} .", 0.3, 12, prepare=photo_files)
command_case("mis {}", 14, 140, prepare=graph_file)
command_case("qap {}", 15, 150, prepare=qap_file)
command_case("graphs train {} --out model.json", 8, 40, prepare=keypoint_files)
command_case("graphs match model.json {0}/0.txt {0}/1.txt", 10, 100, prepare=keypoint_files)
command_case("study {}", 4, 400, prepare=study_file)

"""Feed damaged files to qfr's own parsers. Each must answer or raise InputError, and soon.

python -m benchmarks.fuzz SECONDS [PARSER...] sets the CPU time for each, and picks among them.
"""

import random
import signal
import sys
import tempfile
import time
import traceback
import warnings
from functools import partial
from pathlib import Path

from benchmarks.common import benchmark
from qfr import InputError
from qfr.imaging import read_frames
from qfr.io.arrays import is_square, read_matrix
from qfr.matching.graphs import read_keypoints
from qfr.optimize import read_graph
from qfr.optimize.assignment import read_qaplib

HANG_SECONDS = 5
MARKET = b"%%MatrixMarket matrix "
TABLES = [
    b"Title\n\nu,v\n1.5,-2\n3,4e1\n",
    b',0,1\n0,1,2\n#1,"3,5",4\n',
    b"part;y;x\na;1,5;2\nb;3;4 # note\nc;5;6\n",
    b'"x" "y"\n"1" 1 2\n"2" 3 4\n',
    b"[[1+2j 2.0D+01]\n [3 4]]\n",
    b"# x y z\n0\t1\t2\n1\t0\t3\n2\t3\t0\n",
    b"0\n5\n7\n",
]
EDGES = [
    b"source,target\nTeam #1,Bo\nBo,Cy\n",
    b"0 1 {}\n1 2 {'weight': 2}\n",
    b",u,v\n0,10,11\n1,11,12\n",
    b"Graph\n1 2 0.5\n2 3 1\n4\n",
    b"#made\n# GMT now\n# \na b c\nb c\nc\n",
]
OPTIONS = [{}] * 8 + [
    *({name: choice} for name in ("header", "index") for choice in (True, False)),
    *({"delimiter": mark} for mark in ", ;"),
    *({"decimal": mark} for mark in ".,"),
    {"format": "csv"},
    {"header": True, "index": True},
]
#: Each parser's readers, its sample files, and the keywords to draw from.
PARSERS = {
    "tables": (
        [partial(read_matrix, fits=is_square), partial(read_matrix, column=True), read_keypoints],
        TABLES,
        OPTIONS,
    ),
    "edge-lists": (
        [read_graph],
        EDGES + TABLES,
        OPTIONS + [{"format": name} for name in ("edges", "matrix", "adjlist")],
    ),
    "matrix-market": (
        [read_matrix],
        [
            MARKET + b"coordinate real symmetric\n% note\n2 2 2\n1 1 2.0D+01\n2 1 4\n",
            MARKET + b"array complex hermitian\n2 2\n1 0\n2 3\n4 0\n",
            MARKET + b"coordinate pattern general\n3 3 2\n1 2\n3 1\n",
            MARKET + b"array integer skew-symmetric\n2 2\n7\n",
        ],
        [{}, {"format": "mtx"}],
    ),
    "dimacs-metis": (
        [read_graph],
        [
            b"c a\np edge 3 2\nn 1 5\ne 1 2\ne 2 3\n",
            b"% a\n4 2\n2\n1 3\n2\n\n",
            b"2 1 111\n1 5 2 9\n1 6 1 9\n",
            b"3 2\n1 2 1\n1 3 -1\n",
        ],
        [{}, {"format": "dimacs"}, {"format": "metis"}],
    ),
    "networks": (
        [read_graph],
        [
            b'*Vertices 3\n1 "a b" weight 2\n*Edgeslist\n1 2 3\n*Arcs\n2 3\n*Matrix\n0 1 0\n',
            b'<graphml><key id="w" attr.name="weight"><default>2</default></key><graph>'
            b'<node id="a"><data key="w">3</data></node><edge source="a" target="a"/>'
            b"</graph></graphml>",
            b'graph [ node [ id 1 label "a" weight 2 ] node [ id 2 ] edge [ source 1 target 2 ] ]',
        ],
        [{}],
    ),
    "octave": (
        [read_matrix],
        [
            b"# name: A\n# type: complex matrix\n# rows: 1\n# columns: 2\n (1,2) (3,-4)\n",
            b"# name: S\n# type: sparse matrix\n# nnz: 1\n# rows: 2\n# columns: 2\n2 1 5\n",
        ],
        [{}],
    ),
    "pts": (
        [read_keypoints],
        [b"version: 1\nn_points: 2\n{\n1.5 2\n5 1\n}\n"],
        [{}, {"format": "pts"}],
    ),
    "qaplib": ([read_qaplib], [b"Tiny\n2 30\n0 3\n3 0\n\n0 5\n5 0\n"], [{}]),
    "pgm": (
        [read_frames],
        [
            b"P2\n# a\n2 2\n4095\n0 1\n50 4095\n",
            b"P5 2 1 999\n\0\1\2\3" * 2,
            b"P6 1 1 255\rabc",
            b"P3 1 1 9 1 2 3",
        ],
        [{}],
    ),
}
PIECES = [bytes([byte]) for byte in b'0123 \t\n\r,;|"#%[]{}()-+.eEDij_\0\xff'] + [
    piece.encode()
    for piece in (
        *(
            "\n\n",
            '""',
            "//",
            "nan",
            "inf",
            "1e999",
            "1e308",
            "9" * 30,
            "99999",
            "#DIV/0!",
            "Total",
        ),
        *("\u2212", "\xa0", "\u2028", "\ufeff", "\uff11", "\xb2", "\xe9", "sep=;\n", "x", "TRUE"),
    )
]


def mutated(content, samples, rng):
    for _ in range(rng.choice((1, 1, 2, 3, 6))):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice((0, 0, 1, 1, 2, 5, 40))
        piece = rng.choice([b"", *rng.sample(PIECES, 3), content[start:end] * 2])
        if rng.random() < 0.1:
            piece = rng.choice(rng.choice(samples).splitlines(keepends=True))
        # Long runs find patterns that take quadratic time.
        content = (
            content[:start]
            + piece * (30_000 // (len(piece) + 1) if rng.random() < 0.002 else 1)
            + content[end:]
        )
    return content


def faults_in(parser, seconds, most=sys.maxsize, seed=0):
    """How many files were tried, and one file for each place at which the parser broke."""
    readers, samples, options = PARSERS[parser]
    rng, faults, tried = random.Random(seed), {}, 0

    def hang(*_):
        raise TimeoutError(f"over {HANG_SECONDS} s")

    before = signal.signal(signal.SIGVTALRM, hang)
    end = time.process_time() + seconds
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        path = Path(folder) / "file"
        while tried < most and time.process_time() < end:
            content, keywords = mutated(rng.choice(samples), samples, rng), rng.choice(options)
            path.unlink(missing_ok=True)  # writing over a file would wait for the disk
            path.write_bytes(content)
            tried += 1
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
            try:
                rng.choice(readers)(path, **keywords)
            except Exception as error:
                hung = not signal.getitimer(signal.ITIMER_VIRTUAL)[0]
                if hung or not isinstance(error, InputError):
                    own = [
                        at
                        for at in traceback.extract_tb(error.__traceback__)
                        if "qfr" in Path(at.filename).parts
                    ]
                    place = f"{Path(own[-1].filename).name}:{own[-1].lineno}"
                    faults[place] = f"{error!r:.100} {keywords} {content[:200]}"
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, before)
    return tried, faults


@benchmark(one_thread=True)
def fuzz(seconds=600, parsers=tuple(PARSERS)):
    """Ten minutes of damaged files for each of qfr's own parsers."""
    for parser in parsers:
        tried, faults = faults_in(parser, seconds, seed=int(seconds))
        print(f"{parser:14} {tried:9,} files in {seconds:g} s, {len(faults)} faults", flush=True)
        for place, fault in faults.items():
            print(f"  {place} {fault}")


if __name__ == "__main__":
    fuzz(float(sys.argv[1]), sys.argv[2:] or PARSERS)

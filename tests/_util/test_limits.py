import pytest

from qfr import InputError
from qfr._util import limits


@pytest.mark.parametrize(
    ("own", "folder", "names"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        ("0::/docker/1f", "", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/docker/1f",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_the_memory_guard_respects_a_containers_limit(own, folder, names, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(f"1:cpu:/\n{own}\n")
    (group := tmp_path / folder).mkdir(exist_ok=True)
    (group / names[0]).write_text(f"{2**28}\n")
    (group / names[1]).write_text(f"{2**27}\n")
    (group / "memory.stat").write_text(f"anon 5\n{names[2]} 1000\n")
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "_GROUP_MOUNT", tmp_path)
    assert limits.memory_available() == 2**27 + 1000
    with pytest.raises(InputError, match=r"0\.1 GiB is free"):
        limits.require_memory(2**28, "this")
    (group / names[0]).write_text("max\n")
    assert limits.memory_available() > 2**28

"""Run the named benchmarks, each in a process of its own so that peak memory is its own."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.common import BENCHMARKS, peak_memory
from qfr._util.parallel import ONE_THREAD


def main():
    for module in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        import_module(f"benchmarks.{module.stem}")

    names = sys.argv[1:]
    if not names or set(names) - set(BENCHMARKS):
        listing = (f"  {name:18}{function.__doc__}" for name, (function, _) in BENCHMARKS.items())
        sys.exit("usage: python -m benchmarks NAME...\n\n" + "\n".join(listing))
    if "QFR_BENCHMARK_CHILD" in os.environ:
        BENCHMARKS[names[0]][0]()
        print(f"peak memory {peak_memory():.2f} GB\n")
    else:
        for name in names:
            print(f"== {name}", flush=True)
            threads = ONE_THREAD if BENCHMARKS[name][1] else {}
            environment = os.environ | threads | {"QFR_BENCHMARK_CHILD": "1"}
            subprocess.run([sys.executable, "-um", "benchmarks", name], env=environment, check=True)


if __name__ == "__main__":
    main()

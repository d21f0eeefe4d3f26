"""Run by its path, since `fastreg` may not be importable here."""

import os
import sys

if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    # Python puts this folder on the path, where its files would hide the user's own.
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(here)]

    import runpy

    runpy.run_path(os.path.join(os.path.dirname(here), "overlay.py"))["overlay"]("bench.worker.server")

    from fastreg.bench.worker.server import main

    main()

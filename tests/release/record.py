"""Records the numetal that Python imports as a release, for the tests beside this file.

PYTHONPATH=tests python -m release.record tests/release/COMMIT
"""

import json
import pickle
import sys
from pathlib import Path

import numetal as nm
from release import samples

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
with nm.device("cpu"):
    (folder / "interface.json").write_text(json.dumps(samples.interface(), indent=0) + "\n")
    # Each is pickled alone, so that one can be opened without the others.
    pickles = {name: pickle.dumps(value) for name, value in samples.objects().items()}
    (folder / "objects.pickle").write_bytes(pickle.dumps(pickles))

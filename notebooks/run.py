"""Execute the notebooks whose numbers are given, or all, each in an empty folder.

With --save, keep the outputs in the files.
"""

import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

if __name__ == "__main__":
    numbers = [word for word in sys.argv[1:] if word.isdigit()] or ["*"]
    folder = Path(__file__).parent
    for path in sorted(each for number in numbers for each in folder.glob(f"{number}-*.ipynb")):
        began, notebook = time.perf_counter(), nbformat.read(path, as_version=4)
        with tempfile.TemporaryDirectory() as scratch:
            NotebookClient(notebook, timeout=600, record_timing=False).execute(cwd=scratch)
        print(f"{path.name}: {time.perf_counter() - began:.0f} s", flush=True)
        if "--save" in sys.argv:
            for cell in notebook.cells:  # progress bars are of no use afterwards
                if cell.cell_type == "code":
                    cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]
            nbformat.write(notebook, path)

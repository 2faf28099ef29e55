"""Execute every notebook, in an empty folder. With --save, keep the outputs in the files."""

import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("*.ipynb")):
        began, notebook = time.perf_counter(), nbformat.read(path, as_version=4)
        with tempfile.TemporaryDirectory() as folder:
            NotebookClient(notebook, timeout=600, record_timing=False).execute(cwd=folder)
        print(f"{path.name}: {time.perf_counter() - began:.0f} s", flush=True)
        if "--save" in sys.argv:
            for cell in notebook.cells:  # progress bars are of no use afterwards
                if cell.cell_type == "code":
                    cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]
            nbformat.write(notebook, path)

"""The examples of bringing one's own code, each run as a user would run it."""

import re

import nbformat
import pytest
from conftest import ROOT
from nbclient import NotebookClient

EXAMPLES = ROOT / "examples"


def run(spawn, name, steps):
    process = spawn(EXAMPLES / name, steps)
    output = process.communicate(timeout=600)[0]
    assert process.returncode == 0, output
    return output.splitlines()[-1]


def test_the_loop_made_from_public_parts_learns_1_1(spawn):
    distance = re.search(r"averaged (\d+) pixels", run(spawn, "dqn_from_parts.py", 32_000))
    assert int(distance[1]) > 850  # random play: 500


@pytest.mark.parametrize("name", ["coin_reward.py", "custom_network.py"])
def test_an_example_trains_and_evaluates(spawn, name):
    assert "'episodes': 4" in run(spawn, name, 2600)


def test_the_new_algorithm_learns_to_balance_a_pole(spawn):
    assert float(run(spawn, "new_algorithm.py", 40_000).split()[-1]) > 110  # random play lasts 22 steps


def test_the_notebook_shows_one_progress_bar_and_its_clips():
    notebook = nbformat.read(EXAMPLES / "start.ipynb", as_version=4)
    [steps] = [cell for cell in notebook.cells if cell.source.startswith("STEPS =")]
    steps.source = "STEPS = 8_500"
    NotebookClient(notebook, timeout=600).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    pages = [output.data["text/html"] for output in outputs if "text/html" in output.get("data", {})]
    assert [page.split()[0] for page in pages] == ["<video", "<progress", "<video"]
    assert "8,704 steps" in pages[1]
    assert not [output.text for output in outputs if output.get("name") == "stderr" and "Compiling" not in output.text]

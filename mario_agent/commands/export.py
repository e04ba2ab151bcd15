"""Write an agent and its preprocessing as one ONNX file, which plays without this package."""

from pathlib import Path
from typing import Any

from mario_agent.calls import OwnCode
from mario_agent.commands.common import Output, WhichAgent
from mario_agent.config import AgentSettings
from mario_agent.formats import runs
from mario_agent.formats.storage import check_output, reading
from mario_agent.options import Options, UserPath, setting
from wrappers.extras import require_extra


class Exporting(Options):
    """The file"""

    out: UserPath = setting(Path("agent.onnx"), "where it goes", metavar="FILE.onnx")


GROUPS = (WhichAgent, Exporting, OwnCode, Output)


def run(flags: dict[str, Any]) -> dict[str, Any]:
    output, which, out = Output.take(flags), WhichAgent.take(flags), Exporting.read(flags).out
    check_output(out, ".onnx")
    weights = runs.find_weights(which.checkpoint)
    require_extra("onnx", "onnx", "onnxscript")

    from mario_agent.export.model import check_exportable, export_agent
    from mario_agent.formats.weights import read_weights

    with reading(weights):  # before loading, which would ask for a transform that is then refused
        check_exportable(AgentSettings(**read_weights(weights, arrays=False)["settings"]))
    agent = which.load()
    export_agent(agent, out)
    print(f"Wrote {out} from {agent.path}. Hold its buttons for {agent.frame_skip} frames.")
    return output.finish({"onnx": str(out), "weights": str(agent.path), "frame_skip": agent.frame_skip})

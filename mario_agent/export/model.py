"""Joins a view to a network, and writes them as an ONNX model."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from mario_agent.agent import Agent
from mario_agent.config import AgentSettings
from mario_agent.export.views import VIEWS, focus
from mario_agent.formats.storage import replacing
from mario_agent.networks.student import Student
from mario_agent.networks.weights import frozen_copy
from wrappers.engines.palette import HEIGHT, WIDTH
from wrappers.errors import InputError
from wrappers.game import memory
from wrappers.stack import DEPTH

OPSET = 18


class Player(nn.Module):
    """`Agent.act`, given all that the agent would remember."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.view, self.network = VIEWS[agent.settings.view](), frozen_copy(agent.network).cpu()
        self.network.low_precision = False
        self.controller_bytes = nn.Buffer(torch.tensor(agent.buttons, dtype=torch.uint8))

    def forward(self, screens: Tensor, ram: Tensor, previous_action: Tensor) -> tuple[Tensor, Tensor]:
        inputs = [self.view(screens, ram)[None] / 255, previous_action]
        if isinstance(self.network, Student):
            inputs.append(focus(ram[-1:]))
        scores, _ = self.network(*inputs)
        return scores, self.controller_bytes[scores.argmax(dim=1)]


def check_exportable(settings: AgentSettings) -> None:
    if settings.env:
        raise InputError(f"This agent plays {settings.env}. Only one that plays Mario can be exported.")
    if settings.transform:
        raise InputError(
            f"This agent's transform {settings.transform} is Python code, which an ONNX file cannot hold. "
            "To export an agent, train it with that step inside its encoder."
        )
    if settings.view not in VIEWS:
        raise InputError(f"The {settings.view} view cannot be exported. These can: {', '.join(VIEWS)}.")


def export_agent(agent: Agent, path: Path) -> None:
    check_exportable(agent.settings)
    example = {
        "screens": torch.zeros(DEPTH, HEIGHT, WIDTH, 3, dtype=torch.uint8),
        "ram": torch.zeros(DEPTH, memory.SIZE, dtype=torch.uint8),
        "previous_action": torch.zeros(1, dtype=torch.int64),
    }
    try:
        with _quietly():
            program = torch.onnx.export(
                Player(agent).eval(),
                tuple(example.values()),
                input_names=list(example),
                output_names=["scores", "buttons"],
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        what = f"The encoder {agent.settings.encoder}" if agent.settings.encoder else "This network"
        raise InputError(f"{what} does something that torch cannot export to ONNX: {reason:.300}") from error

    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    notes = {"frame_skip": agent.frame_skip, "buttons": agent.buttons}
    program.model.metadata_props.update({name: json.dumps(value) for name, value in notes.items()})
    with replacing(path) as partial:
        program.save(partial, external_data=False)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, and of libraries that this model does not use."""
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)

"""A person's keyboard and gamepads."""

import pygame
from pygame._sdl2 import controller

from wrappers import actions

KEYBOARD = {
    pygame.K_LEFT: actions.LEFT,
    pygame.K_RIGHT: actions.RIGHT,
    pygame.K_UP: actions.UP,
    pygame.K_DOWN: actions.DOWN,
    pygame.K_x: actions.A,
    pygame.K_z: actions.B,
}
# SDL names every pad's buttons by their places on an Xbox's. Either pair lies under a thumb as the console's do.
GAMEPAD = {
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: actions.LEFT,
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: actions.RIGHT,
    pygame.CONTROLLER_BUTTON_DPAD_UP: actions.UP,
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: actions.DOWN,
    pygame.CONTROLLER_BUTTON_A: actions.A,
    pygame.CONTROLLER_BUTTON_X: actions.B,
    pygame.CONTROLLER_BUTTON_B: actions.A,
    pygame.CONTROLLER_BUTTON_Y: actions.B,
}
STICK = {
    pygame.CONTROLLER_AXIS_LEFTX: (actions.LEFT, actions.RIGHT),
    pygame.CONTROLLER_AXIS_LEFTY: (actions.UP, actions.DOWN),
}
DEAD_ZONE = 16_000  # of 32,768
REWIND_KEY, REWIND_BUTTON = pygame.K_BACKSPACE, pygame.CONTROLLER_BUTTON_LEFTSHOULDER
AS_KEYS = {
    pygame.CONTROLLER_BUTTON_START: pygame.K_SPACE,
    pygame.CONTROLLER_BUTTON_BACK: pygame.K_TAB,
    REWIND_BUTTON: REWIND_KEY,
}


class Controls:
    def __init__(self) -> None:
        controller.init()
        self._find_gamepads()

    def key_of(self, event: pygame.event.Event) -> int | None:
        """The key that this event presses, or that a gamepad's button stands for. It must hear of every event."""
        if event.type in (pygame.JOYDEVICEADDED, pygame.JOYDEVICEREMOVED):
            self._find_gamepads()
        if event.type == pygame.CONTROLLERBUTTONDOWN:
            return AS_KEYS.get(event.button)
        return event.key if event.type == pygame.KEYDOWN else None

    def buttons(self) -> int:
        """What is held, as a controller byte."""
        keys = pygame.key.get_pressed()
        held = {button for key, button in KEYBOARD.items() if keys[key]}
        for pad in self._gamepads:
            held |= {button for number, button in GAMEPAD.items() if pad.get_button(number)}
            tilts = [(pad.get_axis(axis), sides) for axis, sides in STICK.items()]
            held |= {sides[tilt > 0] for tilt, sides in tilts if abs(tilt) > DEAD_ZONE}
        return sum(held)

    def rewinding(self) -> bool:
        return pygame.key.get_pressed()[REWIND_KEY] or any(pad.get_button(REWIND_BUTTON) for pad in self._gamepads)

    def _find_gamepads(self) -> None:
        numbers = filter(controller.is_controller, range(controller.get_count()))
        self._gamepads = [controller.Controller(number) for number in numbers]

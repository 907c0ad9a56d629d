"""A small game for the official ARC-AGI-3 server: walk to the green tile.

Red ends the game, and a click opens a yellow door. See docs/guides/arc.md.
"""

from arcengine import ARCBaseGame, Camera, Level, Sprite

COLOURS = {"#": 3, "@": 9, "G": 14, "x": 8, "D": 11}
STEPS = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
MAPS = [
    [
        "########",
        "#......#",
        "#.@.#..#",
        "#...#..#",
        "#....G.#",
        "#......#",
        "#......#",
        "########",
    ],
    [
        "########",
        "#...#..#",
        "#.x.#..#",
        "#.@.D.G#",
        "#...#..#",
        "#...#..#",
        "#...#..#",
        "########",
    ],
]


def level(rows):
    tiles = [(x, y, kind) for y, row in enumerate(rows) for x, kind in enumerate(row)]
    return Level(
        [
            Sprite([[COLOURS[kind]]], name=kind, x=x, y=y, layer=int(kind == "@"))
            for x, y, kind in tiles
            if kind in COLOURS
        ]
    )


class Courier(ARCBaseGame):
    def __init__(self):
        levels, camera = [level(rows) for rows in MAPS], Camera(width=8, height=8)
        super().__init__("courier", levels, camera, available_actions=[*STEPS, 6])

    def step(self):
        tiles = {(each.x, each.y): each for each in self.current_level.get_sprites()}
        number, data = self.action.id.value, self.action.data
        if number in STEPS:
            [courier], (dx, dy) = self.current_level.get_sprites_by_name("@"), STEPS[number]
            ahead = tiles.get((courier.x + dx, courier.y + dy))
            kind = ahead.name if ahead else "."
            if kind not in "#D":
                courier.move(dx, dy)
            if kind == "x":
                self.lose()
            elif kind == "G":
                self.next_level()
        elif number == 6:
            clicked = tiles.get(self.camera.display_to_grid(data["x"], data["y"]))
            if clicked and clicked.name == "D":
                self.current_level.remove_sprite(clicked)
        self.complete_action()

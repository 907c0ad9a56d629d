"""A program's output as a terminal would leave it on the screen, with lines of any length."""

import re

_STYLE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][0-~]|\x1b[78=>]"
_MOVE = r"[\r\x08]|\x1b\[\d{0,4}[ABCDGK]"
_UNSEEN = re.compile(rf"(?!{_MOVE})(?:{_STYLE})|\r+(?=\n)")
_CONTROL = re.compile(rf"({_MOVE}|\n)")
_WIDEST_JUMP = 200


def on_screen(output: bytes | bytearray) -> str:
    """Of a progress bar, only the last frame is left."""
    text = _UNSEEN.sub("", output.decode(errors="replace"))
    if not re.search(_MOVE, text):
        return text
    lines: list[list[str]] = [[]]
    row = column = 0
    for index, piece in enumerate(_CONTROL.split(text)):
        line = lines[row]
        if index % 2 == 0:
            if piece:
                line += " " * min(column - len(line), _WIDEST_JUMP)
                column = min(column, len(line))
                line[column : column + len(piece)] = piece
                column += len(piece)
            continue
        number = int(piece[2:-1] or 0)
        match piece[-1]:
            case "\n":
                row, column = row + 1, 0
                lines += [[]] * (row == len(lines))
            case "\r" | "G":
                column = max(number - 1, 0)
            case "\x08" | "D":
                column = max(column - (number or 1), 0)
            case "C":
                column += number or 1
            case "A":
                row = max(row - (number or 1), 0)
            case "B":
                row = min(row + (number or 1), len(lines) - 1)
            case "K":
                del line[0 if number else column :]
    return "\n".join(map("".join, lines))

"""A score as Sonic Pi code. It holds numbers, and names from sounds.py: no text of a model's.

One thread counts the bars and starts every voice, so they cannot drift apart. Running the code
again only redefines the function that this thread calls for its next bar.
"""

from collections.abc import Iterator
from pathlib import Path
from textwrap import indent
from zlib import crc32

from ..primitives.arrangement import CONNECTING_LAYER, Note, Score
from ..primitives.contract import Contract
from ..primitives.state import Band

# Without a sign of life from the server for this long, the band fades out.
PATIENCE_SECONDS = 5
_LONGEST_RING = 2

_PROGRAM = """\
# Written by the band's service, and replaced at each change.
use_debug false
use_osc_logging false
{samples}
define :po_bar_{take} do |form, bar|
  use_bpm {tempo}
  phrases = [
{phrases}
  ]
  bars = {bars}
  bar = form == {form} ? bar % bars.length : 0
  osc_send "127.0.0.1", {port}, "/po/bar", "{take}", bar, {seconds}
  bars[bar].each {{ |index| in_thread {{ phrases[index].call }} }}
  sleep {beats}
  [{form}, bar + 1]
end

in_thread(name: :po_band_{take}) do
  use_bpm 60
  served = lambda {{ Time.now - File.mtime({pulse}) < {patience} rescue false }}
  going = served.call
  with_fx :level do |fader|
    with_fx :reverb, mix: {reverb}, room: 0.7 do
      in_thread do
        use_sched_ahead_time 1
        form, bar = nil, 0
        form, bar = po_bar_{take}(form, bar) while going
      end
    end
    sleep 0.1 while served.call
    going = false
    control fader, amp: 0, amp_slide: 0.1
  end
end
"""


def program(band: Band, contract: Contract, score: Score, take: str, pulse: Path, port: int) -> str:
    muted = band.muted - {CONNECTING_LAYER}
    tracks = [track for voice, track in score.tracks.items() if voice not in muted]
    phrases: dict[str, int] = {}
    bars = [
        [
            phrases.setdefault("\n".join(_phrase(track[position])), len(phrases))
            for track in tracks
            if track[position]
        ]
        for position in range(len(score.bars))
    ]
    samples = {note.patch.sample for track in tracks for bar in track for note in bar}
    return _PROGRAM.format(
        take=take,
        port=port,
        pulse=quoted(pulse),
        patience=PATIENCE_SECONDS,
        samples="".join(f"load_sample :{name}\n" for name in sorted(filter(None, samples))),
        phrases=",\n".join(f"    lambda {{\n{indent(each, ' ' * 6)}\n    }}" for each in phrases),
        bars=bars,
        # A new form starts from its top; any other change keeps the place.
        form=crc32(repr([(each.name, each.chords) for each in contract.form]).encode()),
        tempo=band.tempo,
        beats=contract.beats_per_bar,
        seconds=round(contract.beats_per_bar * 60 / band.tempo, 4),
        reverb=band.style.reverb,
    )


def quoted(path: Path) -> str:
    return "'" + path.as_posix().replace("\\", "\\\\").replace("'", "\\'") + "'"


def _phrase(notes: list[Note]) -> Iterator[str]:
    now = 0.0
    for note in notes:
        if (at := round(note.at, 4)) > now:
            yield f"sleep {at - now:.4f}"
            now = at
        yield sound(note)


def sound(note: Note) -> str:
    patch = note.patch
    attack, release = patch.params.get("attack", 0), patch.params.get("release", 0.1)
    held = note.length or (_LONGEST_RING if patch.sample else 0)
    attack = min(attack, held) if held else attack
    envelope = {"attack": attack, "sustain": max(held - attack, 0), "release": release}
    pitch = {"note": note.pitch or patch.note or 0} if patch.synth else {}
    options = pitch | {"amp": note.level} | patch.params | envelope
    written = ", ".join(f"{name}: {round(value, 4):g}" for name, value in options.items())
    return (
        f"synth :{patch.synth}, {written}" if patch.synth else f"sample :{patch.sample}, {written}"
    )

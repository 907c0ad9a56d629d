"""The synths, samples and parameters that Sonic Pi 3 and 4 both have. Nothing else reaches it."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

# Whole-number bounds mean that Sonic Pi takes only whole numbers.
Bounds = dict[str, tuple[float, float]]
EVERY_SOUND: Bounds = {"pan": (-1.0, 1.0), "attack": (0.0, 2.0), "release": (0.0, 2.0)}
_FILTER: Bounds = {"cutoff": (40.0, 130.0)}
_RESONANT = _FILTER | {"res": (0.0, 0.9)}
_WIDTH: Bounds = {"pulse_width": (0.05, 0.95)}
_DETUNED = _FILTER | {"detune": (-12.0, 12.0)}

SYNTHS: dict[str, Bounds] = {
    "sine": {},
    "tri": _FILTER,
    "saw": _FILTER,
    "square": _FILTER,
    "pulse": _FILTER | _WIDTH,
    "subpulse": _FILTER | _WIDTH | {"sub_amp": (0.0, 1.0)},
    "dsaw": _DETUNED,
    "dtri": _DETUNED,
    "fm": _FILTER | {"divisor": (0.25, 8.0), "depth": (0.0, 8.0)},
    "tb303": _RESONANT | _WIDTH | {"wave": (0, 2), "cutoff_min": (30.0, 100.0)},
    "supersaw": _RESONANT,
    "prophet": _RESONANT,
    "blade": _FILTER | {"vibrato_rate": (0.0, 20.0), "vibrato_depth": (0.0, 1.0)},
    "piano": {"vel": (0.1, 0.5), "hard": (0.0, 1.0)},
    "pluck": {"coef": (-0.9, 0.9), "noise_amp": (0.1, 1.0)},
    "pretty_bell": {},
    "dull_bell": {},
    "noise": _RESONANT,
    "chiplead": {"width": (0, 2)},
    "chipbass": {},
    "chipnoise": {"freq_band": (0, 15)},
}
SAMPLE_PARAMETERS: Bounds = {
    "rate": (0.25, 4.0),
    "start": (0.0, 0.9),
    "lpf": (40.0, 130.0),
    "hpf": (0.0, 118.0),
}
SAMPLES = """
bd_808 bd_boom bd_fat bd_haus bd_klub bd_tek drum_bass_soft drum_heavy_kick elec_soft_kick
sn_dolf sn_dub sn_zome drum_snare_hard drum_snare_soft elec_hi_snare perc_snap
drum_cymbal_closed drum_cymbal_open drum_cymbal_pedal drum_cymbal_soft drum_splash_soft
drum_tom_hi_soft drum_tom_mid_soft drum_tom_lo_soft drum_cowbell elec_blip elec_tick elec_wood
tabla_ghe1 tabla_ke1 tabla_na tabla_te1 tabla_tun1 glitch_perc1 glitch_perc2 perc_bell
ambi_choir ambi_drone ambi_swoosh loop_amen vinyl_hiss vinyl_scratch
""".split()  # noqa: SIM905

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{2,31}$")]
Pitch = Annotated[int, Field(ge=24, le=108)]


class Patch(BaseModel, frozen=True, extra="forbid"):
    """A synth or a sample, with its settings. One that has a sample or a `note` is a drum."""

    synth: str | None = None
    sample: str | None = None
    params: dict[str, float] = {}
    gain: float = Field(1, gt=0, le=2)
    range: tuple[Pitch, Pitch] = (48, 84)
    note: Pitch | None = None
    stack: tuple[Annotated[int, Field(ge=0, le=14)], ...] = Field((0,), min_length=1, max_length=4)
    """Scale steps above each written degree: `[0, 2, 4]` makes a triad of it."""
    about: str = Field("", max_length=200)

    @property
    def is_drum(self) -> bool:
        return bool(self.sample or self.note)

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        if self.synth in SYNTHS and self.sample is None:
            allowed = EVERY_SOUND | SYNTHS[self.synth]
        elif self.sample in SAMPLES and self.synth is None:
            allowed = EVERY_SOUND | SAMPLE_PARAMETERS
        else:
            raise ValueError(
                f"Give either a synth ({', '.join(SYNTHS)}) or a sample ({', '.join(SAMPLES)})"
            )
        for name, value in self.params.items():
            if name not in allowed:
                raise ValueError(
                    f"{self.synth or self.sample} has no {name[:30]!r}. It takes {listed(allowed)}"
                )
            low, high = allowed[name]
            if not low <= value <= high or (isinstance(low, int) and value % 1):
                kind = "whole number" if isinstance(low, int) else "number"
                raise ValueError(f"{name} must be a {kind} from {low:g} to {high:g}")
        if self.range[1] - self.range[0] < 12:
            raise ValueError("The range must span an octave or more")
        return self


def listed(bounds: Bounds) -> str:
    return ", ".join(f"{name} {low:g}..{high:g}" for name, (low, high) in bounds.items())


def catalogue() -> str:
    synths = (f"{name}({listed(bounds)})" if bounds else name for name, bounds in SYNTHS.items())
    return (
        f"Synths: {'; '.join(synths)}.\nSamples take {listed(SAMPLE_PARAMETERS)}.\n"
        f"All take {listed(EVERY_SOUND)}; times are in beats."
    )

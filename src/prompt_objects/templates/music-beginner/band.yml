voices: [pad, bass, keys, brushes]
tempo: [56, 100]
loudness: 0.25
notes_per_beat: 2
turn_seconds: 45
reverb: 0.35
smooth: true

# Dark sounds, none above G5, which leave the range of consonants to the speaker.
instruments:
  warm_pad: {synth: dtri, params: {attack: 1, release: 1, cutoff: 70}, range: [48, 72], stack: [0, 2, 4], about: "a slow triad on each degree"}
  string_pad: {synth: blade, params: {attack: 1, release: 1, cutoff: 72, vibrato_depth: 0.05}, range: [48, 72], stack: [0, 4], about: "an open fifth on each degree"}
  soft_bass: {synth: sine, params: {attack: 0.02, release: 0.3}, range: [31, 55], about: "round and low"}
  felt_keys: {synth: fm, params: {divisor: 1, depth: 0.4, cutoff: 80, attack: 0.01, release: 0.8}, range: [53, 79], about: "a muffled electric piano"}
  nylon: {synth: pluck, params: {coef: 0.7, release: 0.8}, gain: 1.5, range: [52, 79], about: "a gently plucked string"}
  thump: {sample: drum_bass_soft, params: {lpf: 100}, gain: 1.5, about: "a padded bass drum"}
  brush: {sample: drum_snare_soft, params: {lpf: 112}, gain: 1.6, about: "a brushed snare"}
  tick: {sample: drum_cymbal_pedal, params: {lpf: 122}, gain: 1.6, about: "a quiet hi-hat"}

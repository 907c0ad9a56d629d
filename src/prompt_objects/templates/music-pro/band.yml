voices: [drums, bass, chords, lead]
tempo: [50, 200]
loudness: 0.7
notes_per_beat: 8
turn_seconds: 20
reverb: 0.15
expressive: true

# Root and fifth of each chord, under whatever the voices do. No object can mute or change it.
connecting_layer: {synth: dtri, params: {attack: 0.5, release: 0.5, cutoff: 75}, gain: 0.6, range: [45, 69], stack: [0, 4]}

# A start. The voices add their own with define_patch.
instruments:
  acid: {synth: tb303, params: {cutoff: 90, res: 0.8}, gain: 0.7, range: [29, 60], about: "a tb303 bass"}
  sub: {synth: subpulse, params: {cutoff: 65}, gain: 0.8, range: [31, 60], about: "a deep subpulse bass"}
  stab: {synth: prophet, params: {cutoff: 95, res: 0.4}, range: [48, 84], about: "a prophet, for chords"}
  glass: {synth: fm, params: {divisor: 0.5, depth: 1.5, release: 0.4}, range: [57, 93], about: "an fm lead"}
  kick: {sample: bd_haus}
  snare: {sample: sn_dolf, gain: 0.8}
  hat: {sample: drum_cymbal_closed, gain: 0.7}

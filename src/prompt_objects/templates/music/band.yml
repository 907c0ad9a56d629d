tempo: [50, 200]
loudness: 0.8
notes_per_beat: 4
turn_seconds: 30
reverb: 0.2

instruments:
  piano: {synth: piano, params: {release: 0.4}, gain: 1.6, range: [53, 89], about: "single notes"}
  piano_chords: {synth: piano, params: {release: 0.4}, gain: 1.6, range: [48, 79], stack: [0, 2, 4], about: "a triad on each degree"}
  jazz_keys: {synth: fm, params: {divisor: 1, depth: 0.6, release: 0.4}, range: [48, 81], stack: [0, 2, 4, 6], about: "electric piano, a seventh chord on each degree"}
  strings: {synth: blade, params: {attack: 0.6, release: 0.8, cutoff: 90}, range: [48, 81], stack: [0, 2, 4], about: "a slow triad on each degree"}
  synth_pad: {synth: prophet, params: {attack: 0.5, release: 0.8, cutoff: 85}, range: [48, 81], stack: [0, 2, 4], about: "a wide triad on each degree"}
  power_chords: {synth: dsaw, params: {cutoff: 95}, range: [38, 67], stack: [0, 4], about: "rough fifths"}
  guitar: {synth: pluck, params: {release: 0.6}, gain: 1.5, range: [48, 84], about: "a plucked string"}
  bell: {synth: pretty_bell, params: {release: 1}, gain: 0.6, range: [65, 98], about: "clear and ringing"}
  flute: {synth: tri, params: {attack: 0.06, release: 0.2, cutoff: 90}, gain: 0.8, range: [60, 93], about: "a soft lead"}
  saw_lead: {synth: supersaw, params: {cutoff: 105, res: 0.3}, range: [55, 91], about: "a bright lead"}
  round_bass: {synth: fm, params: {divisor: 1, depth: 0.8, release: 0.15}, range: [29, 57], about: "warm, like an upright"}
  sub_bass: {synth: sine, range: [28, 55], about: "felt more than heard"}
  acid_bass: {synth: tb303, params: {cutoff: 90, res: 0.8}, gain: 0.7, range: [29, 60], about: "squelching"}
  kick: {sample: drum_heavy_kick, about: "acoustic"}
  club_kick: {sample: bd_haus, about: "for dance music"}
  snare: {sample: drum_snare_hard, gain: 0.8, about: "acoustic"}
  soft_snare: {sample: drum_snare_soft, about: "for ballads and jazz"}
  snap: {sample: perc_snap, gain: 0.7, about: "fingers"}
  hat: {sample: drum_cymbal_closed, gain: 0.7, about: "closed"}
  open_hat: {sample: drum_cymbal_open, gain: 0.4, about: "open"}
  ride: {sample: drum_cymbal_soft, gain: 0.7, about: "a light cymbal"}
  tom: {sample: drum_tom_lo_soft, about: "low"}
  cowbell: {sample: drum_cowbell, gain: 0.5, about: "dry"}
  tabla_low: {sample: tabla_ghe1, about: "a hand drum"}
  tabla_high: {sample: tabla_na, about: "a hand drum"}

voices: [lead, harmony, bass, noise]
tempo: [80, 200]
loudness: 0.7
notes_per_beat: 4
turn_seconds: 20

instruments:
  pulse_thin: {synth: chiplead, params: {width: 0, release: 0.05}, range: [55, 91], about: "12.5% pulse, thin and glassy"}
  pulse_reedy: {synth: chiplead, params: {width: 1, release: 0.05}, range: [60, 96], about: "25% pulse, the classic lead"}
  pulse_round: {synth: chiplead, params: {width: 2, release: 0.05}, range: [52, 88], about: "square wave, hollow and full"}
  triangle: {synth: chipbass, params: {release: 0.05}, gain: 1.3, range: [31, 62], about: "the stepped triangle bass"}
  kick: {synth: chipnoise, note: 36, params: {freq_band: 3, release: 0.2}, gain: 1.3, about: "a low thud"}
  snare: {synth: chipnoise, note: 60, params: {freq_band: 9, release: 0.25}, about: "a burst"}
  hat: {synth: chipnoise, note: 84, params: {freq_band: 14, release: 0.06}, gain: 0.6, about: "a tick"}
  crash: {synth: chipnoise, note: 84, params: {freq_band: 12, release: 1.5}, gain: 0.7, about: "a long wash"}

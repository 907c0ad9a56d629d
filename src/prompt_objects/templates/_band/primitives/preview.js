// A sketch of the score on the browser's own oscillators, for when there is no Sonic Pi.
const WAVES = [
  [/chiplead|pulse|square/, "square"],
  [/saw|tb303|prophet|blade/, "sawtooth"],
  [/sine|bell|fm/, "sine"],
];
const AHEAD_SECONDS = 0.3;

// `current()` gives the score and its audible tracks. It is asked at each bar, so changes land there.
function startPreview(current, onBar) {
  const audio = new AudioContext();
  const output = audio.createDynamicsCompressor();
  output.connect(audio.destination);
  const hiss = audio.createBuffer(1, audio.sampleRate / 2, audio.sampleRate);
  hiss.getChannelData(0).forEach((_, index, all) => (all[index] = Math.random() * 2 - 1));

  function sound(source, through, at, held, fade, level) {
    const gain = new GainNode(audio, { gain: 0 });
    gain.gain.setValueAtTime(0, at).linearRampToValueAtTime(level, at + 0.005);
    gain.gain.setTargetAtTime(0, at + 0.005 + held, fade / 4);
    source.connect(new BiquadFilterNode(audio, through)).connect(gain).connect(output);
    source.start(at);
    source.stop(at + held + fade * 2);
  }

  function play(synth, pitch, at, held, level) {
    if (typeof pitch === "number") {
      const type = WAVES.find(([names]) => names.test(synth))?.[1] ?? "triangle";
      const tone = new OscillatorNode(audio, { type, frequency: 440 * 2 ** ((pitch - 69) / 12) });
      sound(tone, { frequency: 3000 }, at, held, 0.1, level * 0.3);
    } else if (/kick|bd_|bass|tom|thump|ghe/.test(pitch)) {
      const thud = new OscillatorNode(audio);
      thud.frequency.setValueAtTime(150, at).exponentialRampToValueAtTime(45, at + 0.1);
      sound(thud, { frequency: 400 }, at, 0.03, 0.2, level * 0.7);
    } else {
      const isSnare = /sn|clap|rim/.test(pitch);
      const filter = { type: "highpass", frequency: isSnare ? 1200 : 6000 };
      const noise = new AudioBufferSourceNode(audio, { buffer: hiss });
      sound(noise, filter, at, 0, isSnare ? 0.15 : 0.05, level * 0.4);
    }
  }

  let bar = 0;
  let barAt = 0;
  const timer = setInterval(() => {
    if (barAt > audio.currentTime + AHEAD_SECONDS) return;
    const { score, tracks } = current();
    const beat = 60 / score.tempo;
    barAt = Math.max(barAt, audio.currentTime + 0.05);
    bar %= score.bars.length;
    for (const track of tracks)
      for (const [at, length, pitch, level] of track.phrases[track.bars[bar]] ?? [])
        play(track.synth, pitch, barAt + at * beat, length * beat, level);
    const seconds = score.beats_per_bar * beat;
    onBar({ bar, at: Date.now() / 1000 + barAt - audio.currentTime, seconds });
    bar += 1;
    barAt += seconds;
  }, 50);

  return () => {
    clearInterval(timer);
    audio.close();
  };
}

"""DSPy's side of benchmarks/improve.py. Run it in a virtual environment with dspy==3.5.1.

python benchmarks/improve_dspy.py BANKING_DATA FOLDER http://127.0.0.1:18080/v1

DSPy's guide names BootstrapFewShotWithRandomSearch for 50 examples or more, and MIPROv2 only for
runs of 40 trials or more, which these calls do not buy. A stopped run goes on from its cache.
"""

import json
import os
import sys
from pathlib import Path

from banking import ANSWER_TOKENS, MODEL_CALLS, PROMPT, sample

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"  # Or DSPy downloads a price list.

import dspy
from dspy.utils.callback import BaseCallback

# Its default is 16. Forty make its prompt about as long as ours.
DEMOS = 40
# It scores three fixed candidates beside the random ones, and bootstrapping takes a few calls.
RANDOM_CANDIDATES, BOOTSTRAP_CALLS = 2, 25
VALIDATION_ROWS = (MODEL_CALLS - BOOTSTRAP_CALLS) // (3 + RANDOM_CANDIDATES)


class CallCounter(BaseCallback):
    calls = 0

    def on_lm_start(self, call_id, instance, inputs):
        CallCounter.calls += 1


def is_right(example, prediction, trace=None):
    return str(prediction.intent).strip(" \n.\"'`*").lower() == example.intent


def examples(banking_data, part):
    return [
        dspy.Example(message=text, intent=intent).with_inputs("message")
        for text, intent in sample(banking_data, part)
    ]


def main(banking_data, folder, url):
    dspy.configure_cache(disk_cache_dir=str(folder / "dspy-cache"))
    model = dspy.LM(
        "openai/smollm3",
        model_type="chat",
        api_base=url,
        api_key="none",
        temperature=0,
        max_tokens=ANSWER_TOKENS,
        timeout=3600,
    )
    # Of the adapters that come with DSPy, this one adds the fewest tokens to each call.
    dspy.configure(lm=model, adapter=dspy.JSONAdapter(), callbacks=[CallCounter()])
    rows = examples(banking_data, "train")
    optimiser = dspy.BootstrapFewShotWithRandomSearch(
        is_right,
        max_labeled_demos=DEMOS,
        num_candidate_programs=RANDOM_CANDIDATES,
        num_threads=1,
        max_errors=MODEL_CALLS,
    )
    program = optimiser.compile(
        dspy.Predict(dspy.Signature("message -> intent", PROMPT)),
        trainset=rows[VALIDATION_ROWS:],
        valset=rows[:VALIDATION_ROWS],
    )
    calls, test = CallCounter.calls, examples(banking_data, "test")
    evaluate = dspy.Evaluate(
        devset=test, metric=is_right, num_threads=1, max_errors=len(test), display_progress=True
    )
    outcome = {
        "version": dspy.__version__,
        "calls": calls,
        "candidates": [each["score"] for each in program.candidate_programs],
        "right": [bool(score) for _, _, score in evaluate(program).results],
    }
    (folder / "dspy.json").write_text(json.dumps(outcome))
    print(f"{sum(outcome['right'])} of {len(test)}, after {calls} calls")


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])

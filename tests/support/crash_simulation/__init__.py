"""A seeded simulation: two processes share an environment, and crash again and again.

The runtime, the journal and git are real. The model is scripted, and the clock is moved by hand.

    plans        what the scripted model does
    actions      what people and timers do
    points       where a process can crash
    process      one forked process, which takes orders
    scenario     one seed, from an empty folder to the verdict
    record       what was seen from outside the journal
    invariants   what must hold in the end

To look into a seed, run `python -m support.crash_simulation SEED` in tests/.
"""

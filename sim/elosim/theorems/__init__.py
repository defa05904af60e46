"""The paper's theorems and ours: closed forms, the experiments that test them, and verdicts."""

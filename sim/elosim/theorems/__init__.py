"""The paper's four theorems: closed forms, the experiments that test them, and verdicts."""

"""Random numbers, the runner, batching, the step and its drivers. It knows no bandit."""

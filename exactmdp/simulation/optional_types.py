"""Types of optional packages. They stand apart, as `help` resolves a module's lazy imports."""

lazy import gymnasium

type GymnasiumEnv = gymnasium.Env[int, int]

"""Running a model, for reinforcement learning.

The simulator draws exactly from rational probabilities, and regret is measured against the exact
optimal gain.
"""

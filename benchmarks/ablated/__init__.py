"""The paper's adaptive controllers, rebuilt from its description for `ablation.py`."""

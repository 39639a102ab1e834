"""The generating model: scenarios, their exact moments, the oracle and the paired sampler."""

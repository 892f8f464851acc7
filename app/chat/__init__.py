"""One event in, messages out: who may ask, what was meant, and what the model is shown."""

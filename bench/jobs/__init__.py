"""Jobs: `job(side, corpus, ...)` does one side's work and returns a measurement for each step."""

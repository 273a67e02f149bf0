"""The compiled loops on plain arrays, with their input checked: for embedding and microbenchmarks."""

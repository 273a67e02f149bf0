"""The compiled modules, for x86-64 with AVX2, FMA and BMI2."""

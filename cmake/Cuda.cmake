# Finds the CUDA Toolkit as POOLPROOF_CUDA asks, and enables the language.

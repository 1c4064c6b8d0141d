"""The plain data that every other part speaks: specs, traces, findings and charts."""

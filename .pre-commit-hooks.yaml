- id: farm-gate
  name: farm gate
  description: Run the project's gates, and those of passed tasks, on what is staged. Needs farm on PATH.
  entry: farm gate --staged
  language: system
  pass_filenames: false
  always_run: true
  verbose: true

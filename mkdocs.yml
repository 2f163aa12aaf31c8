site_name: cochains
site_description: Simplicial complexes, cochains and differential forms, with neural k-forms
theme:
  name: readthedocs
  highlightjs: true
markdown_extensions: [tables, fenced_code]
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: google
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Tutorial: index.md
  - Conventions: conventions.md
  - Mathematics:
      - forms.md
      - integration.md
      - cochains.md
      - solving.md
      - homology.md
      - curved.md
      - checks.md
      - extending.md
  - Learning:
      - training.md
      - flows.md
      - molecules.md
      - shapes.md
      - paths.md
      - layers.md
      - neural-forms.md
      - backends.md
  - Data and pictures:
      - data.md
      - meshes.md
      - regions.md
      - plots.md
  - Other representations:
      - ect.md
      - curvature.md
      - filtrations.md
      - embeddings.md
      - message-passing.md
  - Reference:
      - install.md
      - limits.md
      - formats.md
      - api/core.md
      - api/backends.md
      - api/learning.md
      - api/data.md
      - api/representations.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/flows.md
      - benchmarks/shapes.md
      - benchmarks/paths.md
      - benchmarks/hodge.md
      - benchmarks/symbolic.md
      - benchmarks/models.md
      - benchmarks/speed.md
      - benchmarks/reading.md
      - benchmarks/calculus.md
      - benchmarks/complexes.md
      - benchmarks/ect.md
      - benchmarks/graphs.md
  - Architecture: architecture.md

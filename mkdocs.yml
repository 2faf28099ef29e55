site_name: jaxbandit
site_description: A JAX Monte Carlo laboratory for sequential decisions
site_dir: site
use_directory_urls: false  # so that the pages open from the disk, with no server
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: |
  *.py
  /site/*
  !/site/*.js
hooks: [docs/site/layout.py]
watch: [README.md, jaxbandit, notebooks]

theme:
  name: material
  font: false  # it would be fetched from the web
  features: [content.code.copy, navigation.footer, navigation.sections]

extra:
  polyfills: [docs/site/iframe-worker.js]

markdown_extensions:
  - pymdownx.betterem:
      smart_enable: all  # the star of μ* is not emphasis
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - offline  # so that the search works from the disk too
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site/surface.py]
            filters: public
            docstring_style: null  # surface.py turns the docstrings into Markdown
            group_by_category: false
            heading_level: 1
            merge_init_into_class: true
            separate_signature: true
            line_length: 88
            show_attribute_values: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false

nav:
  - Home: README.md
  - docs/getting-started.md
  - Bandits:
      - docs/regret.md
      - docs/policies.md
      - docs/changing.md
      - docs/identification.md
      - docs/experiments.md
      - docs/contextual.md
      - docs/logs.md
      - docs/games.md
      - docs/tuning.md
  - Other studies:
      - docs/classification.md
      - docs/clustering.md
      - docs/holdout.md
  - Running a study:
      - docs/command-line.md
      - docs/claims.md
      - docs/papers.md
      - docs/scaling.md
      - docs/performance.md
      - docs/result-format.md
  - Theory:
      - docs/verify.md
      - docs/corrections.md
      - docs/sources.md
  - Notebooks:
      - Overview: docs/notebooks.md
      - notebooks/1-exploration.md
      - notebooks/2-lower-bounds.md
      - notebooks/3-your-own-policy.md
      - notebooks/4-clustering.md
      - notebooks/5-hold-out.md
      - notebooks/6-ten-armed-testbed.md
      - notebooks/7-delay-and-drift.md
      - notebooks/8-best-arm.md
      - notebooks/9-contexts-and-logs.md
      - notebooks/10-adaptive-experiment.md
      - notebooks/11-games.md
  - API reference:
      - What is public: docs/api.md
      - jaxbandit: docs/api/jaxbandit.md
      - jaxbandit.bandits: docs/api/bandits.md
      - jaxbandit.policies: docs/api/policies.md
      - jaxbandit.identification: docs/api/identification.md
      - jaxbandit.experiments: docs/api/experiments.md
      - jaxbandit.contextual: docs/api/contextual.md
      - jaxbandit.games: docs/api/games.md
      - jaxbandit.classification: docs/api/classification.md
      - jaxbandit.clustering: docs/api/clustering.md
      - jaxbandit.holdout: docs/api/holdout.md
      - jaxbandit.theory: docs/api/theory.md
  - docs/contributing.md
  - CHANGELOG.md

site_name: stridelens
site_dir: build/site
strict: true
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: mkdocs
  color_mode: auto
  user_color_mode_toggle: true
  highlightjs: false # it would be fetched from another host

markdown_extensions:
  - stridelens.markdown

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/debug.md
      - tutorials/figures.md
      - tutorials/teach.md
  - Guides:
      - app.md
      - documentation.md
      - workshop.md
      - hosting.md
      - gallery.md
  - Models:
      - networks.md
      - network-page.md
      - fixes.md
      - sizes.md
      - projects.md
      - running.md
      - error-messages.md
      - cost.md
  - Reference:
      - cli.md
      - api.md
      - operators.md
      - mindspore.md
      - porting.md
      - systems.md
      - limits.md
      - performance.md
      - CHANGELOG.md
  - Contributing:
      - architecture.md
      - development.md

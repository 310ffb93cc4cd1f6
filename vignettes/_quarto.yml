project:
  type: website
  output-dir: _site
  # Pages run from here, so that each can import sitetools.
  execute-dir: project
  render:
    - index.qmd
    - tutorials/*.qmd
    - guides/*.qmd
    - reference/*.qmd

website:
  title: tidycv
  page-navigation: true
  sidebar:
    style: docked
    search: true
    contents:
      - text: Start here
        href: index.qmd
      - section: Tutorials
        contents:
          - tutorials/mercury.qmd
          - tutorials/swiss.qmd
          - tutorials/pku.qmd
          - tutorials/affairs.qmd
          - tutorials/contraception.qmd
      - section: Guides
        contents:
          - guides/intervals.qmd
          - guides/groups-and-time.qmd
          - guides/recipes.qmd
          - guides/models.qmd
          - guides/coming-from.qmd
          - guides/extending.qmd
          - guides/troubleshooting.qmd
          - guides/speed.qmd
          - guides/architecture.qmd
      - section: Reference
        contents: reference/*.qmd

execute:
  daemon: false

format:
  html:
    # Other themes fetch web fonts, and MathJax comes from a CDN.
    theme: [default, styles.scss]
    html-math-method: mathml
    toc: true
    highlight-style: github
    code-overflow: wrap
    grid:
      body-width: 900px

# The Tube Proposal Network alone: tubes without classes.
defaults:
  - tcnn
  - _self_

stages: [tpn_init]

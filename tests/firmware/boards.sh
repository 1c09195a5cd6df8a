# shellcheck shell=bash disable=SC2034
# The emulated boards, and Rust's target for each.
boards=(m0 m4f m33 rv32)
declare -A targets=(
  [m0]=thumbv6m-none-eabi
  [m4f]=thumbv7em-none-eabihf
  [m33]=thumbv8m.main-none-eabihf
  [rv32]=riscv32imac-unknown-none-elf
)

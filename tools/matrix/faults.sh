# shellcheck shell=bash
# Legs that plant a fault in a copy of the headers, to show that it would be noticed.
: "${root:?}"

# Copies the headers to `planted`, and applies a sed COMMAND to one FILE there, which must change.
plant() {
  rm -rf planted
  cp -r "$root/include" planted
  sed -i "$2" "planted/samebits/$1"
  if cmp -s "planted/samebits/$1" "$root/include/samebits/$1"; then
    echo "nothing was planted in $1"
    return 1
  fi
}

leg_oracle() {
  # It includes nothing of the planner or of the other backends, not even by way of another header.
  g++ -std=c++20 -I "$root/include" -MM -xc++ "$root/include/samebits/oracle/backend.hpp" >included
  grep -c samebits/oracle/formulas.hpp included
  if grep -E 'samebits/(plan|cpu|codegen|opencl)[/.]' included; then return 1; fi

  # So it sees an off-by-one in the planner's indexing, on which the device and sb::cpu agree.
  plant plan/index_space.hpp 's/position(flat.offset);/position(flat.offset - (flat.offset > 0));/'
  cat >verify.cpp <<'END'
#include <iostream>
#include <samebits/samebits.hpp>
int main() {
  const auto x = samebits::slice(-samebits::arange<int>(9), 0, 4, 8);
  const samebits::opencl gpu;
  if (gpu.download(x) == samebits::cpu().download(x)) std::cout << "they agree\n";
  if (!gpu.verify(x)) std::cout << "verify objects\n";
}
END
  g++ -std=c++20 -I planted verify.cpp -lOpenCL -o verify
  ./verify | tee output
  [[ $(<output) == $'they agree\nverify objects' ]]
}

# A new kind of node is a compile error in each pass that does not yet know it.
leg_kinds() {
  local pass
  local kind='struct new_node { std::tuple<> fields() const; };'
  plant graph/node.hpp "s/^using node_kind =/$kind\n&/; s/<leaf_node,/& new_node,/"
  g++ -std=c++20 -fsyntax-only -I planted -xc++ planted/samebits/cpu.hpp 2>errors && return 1
  for pass in graph/node oracle/formulas plan/cone plan/fuser plan/usage; do
    grep -m 1 "$pass.hpp:.*required from here" errors
  done
}

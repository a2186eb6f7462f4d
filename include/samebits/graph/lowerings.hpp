#pragma once

#include <cstddef>
#include <memory>

#include "samebits/graph/host_routine.hpp"
#include "samebits/graph/kinds/packing.hpp"
#include "samebits/support/linkage.hpp"

// How `sb::cpu` and devices run a product or a routine. No backend calls these functions by name.
// The operator that makes such a node stores their addresses in it, so a program compiles them
// only if it calls that operator.
namespace samebits::detail {

struct node;
struct fused;
struct host_stage;
class host_machine;
class device_machine;
class device_stage;

/// `arrange` rewrites a product's node as suits the machine, before stages are formed. `lower`
/// turns the body of its stage into what the backend runs.
template <class Machine, class Stage>
struct product_lowering {
  std::shared_ptr<const node> (*arrange)(const std::shared_ptr<const node>&, const Machine&);
  void (*lower)(const fused&, const Machine&, Stage&);
};

SAMEBITS_INLINE product_lowering<host_machine, host_stage> products_on_cpu();
SAMEBITS_INLINE product_lowering<device_machine, device_stage> products_on_devices();

SAMEBITS_INLINE product_lowering<host_machine, host_stage> fixed16_on_cpu();
SAMEBITS_INLINE product_lowering<device_machine, device_stage> fixed16_on_devices();
SAMEBITS_INLINE std::shared_ptr<const node> packed_in_fixed16(
    const std::shared_ptr<const node>& operand, std::size_t side, const packing_target& target);

// Each of these writes the kernels of one job of graph/kinds/routine.hpp.
SAMEBITS_INLINE void write_scan(device_stage& of);
SAMEBITS_INLINE void write_order(device_stage& of);
SAMEBITS_INLINE void write_scatter(device_stage& of);
SAMEBITS_INLINE void write_histogram(device_stage& of);
SAMEBITS_INLINE void write_fourier(device_stage& of);
SAMEBITS_INLINE void write_suppression(device_stage& of);
SAMEBITS_INLINE void write_regions(device_stage& of);
SAMEBITS_INLINE void write_attention(device_stage& of);
SAMEBITS_INLINE void write_fixed16_rounding(device_stage& of);

SAMEBITS_INLINE host_routine attention_on_cpu(const node& x);

}  // namespace samebits::detail

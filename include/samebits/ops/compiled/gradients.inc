// The same for the rules of gradients.
namespace samebits::detail {

SAMEBITS_PRECOMPILED std::vector<node_ptr> differentiated<>(const node_ptr&,
                                                            const std::vector<node_ptr>&);

}  // namespace samebits::detail

// Who must see an eager call. python/ridgeline/_operator.py says why.
#include "bindings/entry.hpp"

namespace ridgeline::bindings {
namespace {

/// Indices into an operator's tuple of callables.
enum Way : std::uint8_t { direct, through_autograd, through_dispatcher };

bool is_watched() {
  for (const Object& watcher : torch().watchers) {
    if (watcher().integer() != 0) return true;
  }
  return torch().profiler[torch().is_profiling].is_true();
}

/// `positions` are those of the tensors among `arguments`, which may be None but for the first.
Way way_of(const Object& positions, const Object& arguments) {
  if (is_watched()) return through_dispatcher;
  std::int64_t device = kOtherDevice;
  bool tracked = false;
  for (std::int64_t i = 0; i < positions.size(); ++i) {
    const Object tensor = arguments.item(positions.item(i).integer());
    if (i > 0 && tensor.get() == Py_None) continue;
    const auto* const type = reinterpret_cast<PyObject*>(Py_TYPE(tensor.get()));
    if (type != torch().tensor.get() && type != torch().parameter.get()) return through_dispatcher;
    const std::int64_t own = device_of(tensor);
    if (i == 0) device = own;
    if (own != device || own == kOtherDevice || tensor.call(torch().is_neg).is_true()) {
      return through_dispatcher;
    }
    tracked = tracked || tensor[torch().requires_grad].is_true();
  }
  const bool recorded = (tracked && torch().is_grad_enabled().is_true()) ||
                        torch().forward_ad[torch().current_level].integer() >= 0;
  return recorded ? through_autograd : direct;
}

Object call_by_way(const Object& ways, const Object& positions, const Object& arguments) {
  return ways.item(way_of(positions, arguments)).apply(arguments);
}

Object attempt(const Object& ways, const Object& positions, const Object& arguments) {
  if (torch().is_any_autocast_enabled().is_true()) return Object::none();
  const Way way = way_of(positions, arguments);
  if (way == through_dispatcher) return Object::none();
  try {
    return ways.item(way).apply(arguments);
  } catch (const PythonError& error) {
    // What a wrong argument can cause. Other kinds may steer, as checkpointing's early stop does.
    for (PyObject* const kind : {PyExc_ValueError, PyExc_MemoryError, PyExc_RuntimeError}) {
      if (error.is_a(kind)) return Object::none();
    }
    throw;
  }
}

}  // namespace

Entries way_entries() {
  return {entry<call_by_way>("call"), entry<attempt>("attempt"), entry<site_of>("site_of")};
}

}  // namespace ridgeline::bindings

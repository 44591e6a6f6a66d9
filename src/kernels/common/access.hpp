// The way into the public plans and weights, whose headers name no internal type.
#pragma once

#include <utility>

namespace ridgeline::detail {

struct Access {
  template <class Handle>
  static auto& state(Handle& handle) {
    return handle.state_;
  }

  template <class Handle, class State>
  static Handle make(State state) {
    return Handle(std::move(state));
  }
};

}  // namespace ridgeline::detail

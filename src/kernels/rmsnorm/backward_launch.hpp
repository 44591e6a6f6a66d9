// Sizes and queues the two kernels of a backward pass. Builds with CUDA only.
#pragma once

#include "kernels/rmsnorm/calls.hpp"
#include "kernels/streaming/launch.hpp"

namespace ridgeline::rmsnorm {

class BackwardLaunch {
 public:
  BackwardLaunch(const void* kernel, void* parameters, const Backward& call, const Spread& spread,
                 const gpu::DeviceInfo& device);

  /// Each fills a row of the workspace.
  [[nodiscard]] int clusters() const { return clusters_; }

  void queue_rows() const;
  /// Adds up those rows into dweight, if that is wanted.
  void queue_finish() const;

 private:
  const Backward& call_;
  streaming::Launch rows_;
  bool overlaps_;
  int clusters_ = 0;
};

}  // namespace ridgeline::rmsnorm

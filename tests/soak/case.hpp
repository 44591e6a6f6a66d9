// One random call of the public interface. Its seed decides all of it, on either back end.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "ridgeline/device.hpp"

namespace ridgeline::test::soak {

/// It is built with its operands in place, and its output poisoned unless the call reads that.
class Case {
 public:
  virtual ~Case() = default;

  /// On the GPU this only queues work.
  virtual void launch(Stream stream) = 0;
  /// Fetches the output and says what is wrong with it. Empty if nothing is.
  virtual std::string fault() = 0;

  std::string description;
  std::string kernel;  ///< The kind that the library chooses, where it has a choice.
};

enum class Scale {
  small,   ///< Within a tile or two, and quick enough for any build.
  medium,  ///< Several tiles, and several turns of a pipeline.
  large,   ///< More tiles than an H100 has SMs.
};

/// Consecutive seeds take turns through the scales, and through the operations.
Scale scale_of(std::int64_t seed);
const char* operation_of(std::int64_t seed);

std::unique_ptr<Case> make_case(std::int64_t seed, Backend backend);

}  // namespace ridgeline::test::soak

// Queues, command buffers and encoders. Encoding validates; the work is done much later.
#pragma once

#include "standin/metal/gpu.h"

@interface StandinCommandBuffer : NSObject <MTLCommandBuffer> {
 @public
  standin::Gpu* gpu;
}
- (void)encoderOpened;
- (void)encoderEnded;
// `label` is its line in a capture.
- (void)add:(standin::Command)command label:(const std::string&)label;
// A kernel that logs is about to run in it.
- (void)addLogMessage;
@end

@interface StandinEncoder : NSObject <MTLCommandEncoder> {
  StandinCommandBuffer* _commands;
  bool _ended;
}
- (instancetype)initWithCommands:(StandinCommandBuffer*)commands;
// The command buffer, provided that encoding has not ended.
- (StandinCommandBuffer*)commands;
@end

namespace standin {

id<MTLCommandQueue> new_command_queue(Gpu* gpu);
id<MTLLogState> new_log_state(Gpu* gpu, MTLLogStateDescriptor* descriptor);
id<MTLComputeCommandEncoder> new_compute_encoder(StandinCommandBuffer* commands);
id<MTLBlitCommandEncoder> new_blit_encoder(StandinCommandBuffer* commands);

}  // namespace standin

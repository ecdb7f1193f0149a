from salt.runner import RunnerClient

WheelClient = Wheel = RunnerClient

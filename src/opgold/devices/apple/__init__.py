"""The parts of the Apple devices: discovery, signing, the two apps and the simulator.

Apple documents devicectl only in its own help, so each use was checked against programs on GitHub that call it:

- apple/coremltools (`models/ml_program/experimental/`, `modelrunner/`): `list devices` and its old layout, `device
  install app`, `device copy`, xcodebuild's flags and signing, a project's and a scheme's keys, ModelRunner's protocol.
- flutter/flutter (`ios/core_devices.dart`, `Info.plist.tmpl`): `--json-output`, `device uninstall app`, `device process
  launch --console`, the app's Info.plist.
- appium/node-devicectl and node-simctl: `--terminate-existing`, `device info`, the flags of `copy`, and simctl.
- dotnet/macios#26482, dotnet/macios-devtools#193, expo/expo#48001: the layout of JSON version 5.
- CocoaPods/CocoaPods (`xcframework.rb`), CocoaPods/Xcodeproj#52: an xcframework's Info.plist, and projects in XML.
- microsoft/onnxruntime (`tools/ci_build/github/apple/c/`, #32705): the pod's contents and libraries.
- swiftlang/swift-build (the `.xcspec` files): the app's build settings, and its file and product types.
- madsmtm/objc2-generated, DefinedNet/mobile_nebula#405: the calls in main.m, and the scene manifest of iOS 27's SDK.
- hollance/neural-engine, devicekit/DeviceKit: which chips have a Neural Engine.

These were checked only against excerpts of public scripts and recorded output: `device info details` as the way to wake
a tunnel, `lockState`, `passcodeRequired`, `manage pair`, version 5's `developerModeStatus`, `processIdentifier`,
clang's `-target` for the simulator, xcodebuild's `-derivedDataPath`, `-downloadPlatform` and `-runFirstLaunch`,
`NSTextAlignmentCenter`, the pod's address, the console's last line, and the wording of errors.
"""

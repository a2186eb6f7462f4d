// Made by tools/constants.cpp. Do not edit.

static inline sb_dd sb_dd_short_expm1(sb_dd x) {
  double tail = 0x1.944c8dccd5f04p-37;
  tail = fma(tail, x.high, 0x1.61d9a9531a7bap-33);
  tail = fma(tail, x.high, 0x1.1eed71081c38p-29);
  tail = fma(tail, x.high, 0x1.ae641a8e521c1p-26);
  tail = fma(tail, x.high, 0x1.27e4fb7c738d7p-22);
  tail = fma(tail, x.high, 0x1.71de3a5f40062p-19);
  tail = fma(tail, x.high, 0x1.a01a01a0192ep-16);
  tail = fma(tail, x.high, 0x1.a01a01a0185a4p-13);
  tail = fma(tail, x.high, 0x1.6c16c16c16c18p-10);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, 0x1.1111111111113p-7, 0x1.7f2da98abc45cp-62);
  p = sb_dd_step(p, x, 0x1.5555555555555p-5, 0x1.55141822b857bp-59);
  p = sb_dd_step(p, x, 0x1.5555555555555p-3, 0x1.545055187370ap-57);
  p = sb_dd_step(p, x, 0x1p-1, 0x1.47c197e868d7dp-79);
  p = sb_dd_step(p, x, 0x1p+0, 0x1.47d0033ae0a35p-75);
  return sb_dd_normal(p);
}

static inline sb_dd sb_dd_fine_expm1(sb_dd x) {
  double tail = 0x1.95c782f641ae7p-49;
  tail = fma(tail, x.high, 0x1.af376030fe614p-45);
  tail = fma(tail, x.high, 0x1.ae7f1dd401967p-41);
  tail = fma(tail, x.high, 0x1.939723cdf4f5ep-37);
  tail = fma(tail, x.high, 0x1.6124613e2b0b6p-33);
  tail = fma(tail, x.high, 0x1.1eed8f03e0af1p-29);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, 0x1.ae64567f53d7bp-26, 0x1.00ad9c1ea4204p-81);
  p = sb_dd_step(p, x, 0x1.27e4fb778969p-22, 0x1.4c5ddfd81698dp-77);
  p = sb_dd_step(p, x, 0x1.71de3a556c734p-19, 0x1.871cf379b2036p-75);
  p = sb_dd_step(p, x, 0x1.a01a01a01a01bp-16, 0x1.1a0c66451dfcep-70);
  p = sb_dd_step(p, x, 0x1.a01a01a01a01ap-13, 0x1.95a3960d3cd71p-73);
  p = sb_dd_step(p, x, 0x1.6c16c16c16c17p-10, -0x1.f5661a5873becp-65);
  p = sb_dd_step(p, x, 0x1.1111111111111p-7, 0x1.111116d0da3e5p-63);
  p = sb_dd_step(p, x, 0x1.5555555555555p-5, 0x1.55555c294d3bcp-59);
  p = sb_dd_step(p, x, 0x1.5555555555555p-3, 0x1.5555555546974p-57);
  p = sb_dd_step(p, x, 0x1p-1, -0x1.18251d918f8aap-89);
  p = sb_dd_step(p, x, 0x1p+0, 0x1.18251d918f8aap-389);
  return sb_dd_normal(p);
}

// (e^x - 1) / x.
static inline sb_dd sb_dd_expm1_series(sb_dd x, bool fine) {
  return fine ? sb_dd_fine_expm1(x) : sb_dd_short_expm1(x);
}

static inline double sb_dd_expm1_series_error(bool fine) { return fine ? 0x1.d4p-95 : 0x1.aap-70; }

static inline sb_dd sb_dd_short_log(sb_dd x) {
  double tail = 0x1.ed50b11029479p-4;
  tail = fma(tail, x.high, 0x1.dde468595d9ccp-4);
  tail = fma(tail, x.high, 0x1.1122fbf37e75p-3);
  tail = fma(tail, x.high, 0x1.3b13507e9dedep-3);
  tail = fma(tail, x.high, 0x1.745d188833dbep-3);
  tail = fma(tail, x.high, 0x1.c71c71c48f69fp-3);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, 0x1.2492492493c4ap-2, 0x1.024e30a794d58p-57);
  p = sb_dd_step(p, x, 0x1.999999999998cp-2, -0x1.8d491f1ed0ee4p-56);
  p = sb_dd_step(p, x, 0x1.5555555555555p-1, 0x1.5bbaa5bbacc6fp-55);
  p = sb_dd_step(p, x, 0x1p+1, -0x1.edd3f71053775p-74);
  return sb_dd_normal(p);
}

static inline sb_dd sb_dd_fine_log(sb_dd x) {
  double tail = 0x1.87fc2018afc9ep-4;
  tail = fma(tail, x.high, 0x1.5e8c52ac91e44p-4);
  tail = fma(tail, x.high, 0x1.866088bfd42c6p-4);
  tail = fma(tail, x.high, 0x1.af261ae7cd77p-4);
  tail = fma(tail, x.high, 0x1.e1e1eeaedc791p-4);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, 0x1.111110f8d5ebbp-3, 0x1.03dd621d895a8p-58);
  p = sb_dd_step(p, x, 0x1.3b13b13b5261ep-3, 0x1.493b69c529117p-57);
  p = sb_dd_step(p, x, 0x1.745d1745d107dp-3, -0x1.278602683d6d7p-59);
  p = sb_dd_step(p, x, 0x1.c71c71c71c724p-3, -0x1.57f7e2dffbcfap-61);
  p = sb_dd_step(p, x, 0x1.2492492492492p-2, 0x1.1a9e81002758p-56);
  p = sb_dd_step(p, x, 0x1.999999999999ap-2, -0x1.99962fd636f2fp-56);
  p = sb_dd_step(p, x, 0x1.5555555555555p-1, 0x1.5555551a7e166p-55);
  p = sb_dd_step(p, x, 0x1p+1, 0x1.500493fffd95cp-95);
  return sb_dd_normal(p);
}

// 2 atanh(s) / s, where x = s^2.
static inline sb_dd sb_dd_log_series(sb_dd x, bool fine) {
  return fine ? sb_dd_fine_log(x) : sb_dd_short_log(x);
}

static inline double sb_dd_log_series_error(bool fine) { return fine ? 0x1.b2p-96 : 0x1.36p-74; }

static inline sb_dd sb_dd_short_sin(sb_dd x) {
  double tail = -0x1.266377b952ae5p-57;
  tail = fma(tail, x.high, 0x1.94fd68a2b58cbp-49);
  tail = fma(tail, x.high, -0x1.ae7eb45e6e0dcp-41);
  tail = fma(tail, x.high, 0x1.612460457039dp-33);
  tail = fma(tail, x.high, -0x1.ae64567d39926p-26);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, 0x1.71de3a5569a22p-19, -0x1.aea89b96895acp-74);
  p = sb_dd_step(p, x, -0x1.a01a01a019fd5p-13, 0x1.3882594809b52p-67);
  p = sb_dd_step(p, x, 0x1.1111111111111p-7, -0x1.288f9f315bbfap-62);
  p = sb_dd_step(p, x, -0x1.5555555555555p-3, -0x1.544ee2850e108p-57);
  p = sb_dd_step(p, x, 0x1p+0, -0x1.a3e83c632efafp-72);
  return sb_dd_normal(p);
}

static inline sb_dd sb_dd_fine_sin(sb_dd x) {
  double tail = 0x1.37edfd227ea54p-84;
  tail = fma(tail, x.high, -0x1.760116d2b3eb1p-75);
  tail = fma(tail, x.high, 0x1.71b8b8c7e5f11p-66);
  tail = fma(tail, x.high, -0x1.2f49b41e6a1ap-57);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, 0x1.952c770284c07p-49, -0x1.4371547ed6c1p-103);
  p = sb_dd_step(p, x, -0x1.ae7f3e733ada7p-41, 0x1.a1ed39790a4eap-96);
  p = sb_dd_step(p, x, 0x1.6124613a86d01p-33, -0x1.db9b34ca89acdp-87);
  p = sb_dd_step(p, x, -0x1.ae64567f544e4p-26, 0x1.e9671b9e4b1b7p-80);
  p = sb_dd_step(p, x, 0x1.71de3a556c734p-19, -0x1.c17320348cbcp-73);
  p = sb_dd_step(p, x, -0x1.a01a01a01a01ap-13, -0x1.a013693d37bbcp-73);
  p = sb_dd_step(p, x, 0x1.1111111111111p-7, 0x1.111110e11af09p-63);
  p = sb_dd_step(p, x, -0x1.5555555555555p-3, -0x1.555555554cc4fp-57);
  p = sb_dd_step(p, x, 0x1p+0, -0x1.0374b1b8e6732p-101);
  return sb_dd_normal(p);
}

// sin(r) / r, where x = r^2.
static inline sb_dd sb_dd_sin_series(sb_dd x, bool fine) {
  return fine ? sb_dd_fine_sin(x) : sb_dd_short_sin(x);
}

static inline double sb_dd_sin_series_error(bool fine) { return fine ? 0x1.1bp-97 : 0x1.83p-70; }

static inline sb_dd sb_dd_short_erf(sb_dd x) {
  double tail = 0x1.c60ae6747e9bcp-27;
  tail = fma(tail, x.high, -0x1.5d7686c510032p-23);
  tail = fma(tail, x.high, 0x1.b9d19f664b4c1p-20);
  tail = fma(tail, x.high, -0x1.f4d1cff2cac2fp-17);
  tail = fma(tail, x.high, 0x1.f9a324a327ab3p-14);
  tail = fma(tail, x.high, -0x1.c02db3f9d6c71p-11);
  tail = fma(tail, x.high, 0x1.565bcd0e5f5ap-8);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, -0x1.b82ce312889f2p-6, -0x1.5465232feb15p-63);
  p = sb_dd_step(p, x, 0x1.ce2f21a042bep-4, 0x1.395b7f3150a71p-58);
  p = sb_dd_step(p, x, -0x1.812746b0379e7p-2, 0x1.f290fcfb998ccp-57);
  p = sb_dd_step(p, x, 0x1.20dd750429b6dp+0, 0x1.1ae31103f41f4p-56);
  return sb_dd_normal(p);
}

static inline sb_dd sb_dd_fine_erf(sb_dd x) {
  double tail = -0x1.a47e9ce7186c8p-38;
  tail = fma(tail, x.high, 0x1.9bf0935be8c84p-34);
  tail = fma(tail, x.high, -0x1.51c50a9389533p-30);
  tail = fma(tail, x.high, 0x1.fcc4c54b5dfa6p-27);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, -0x1.5f742c8bb254fp-23, -0x1.c344087a5be4fp-77);
  p = sb_dd_step(p, x, 0x1.b9e6c9d220353p-20, 0x1.6e190abb1209cp-75);
  p = sb_dd_step(p, x, -0x1.f4d25c3deab74p-17, -0x1.1526d3f5f549cp-73);
  p = sb_dd_step(p, x, 0x1.f9a326f9b84f7p-14, 0x1.4e2d4405a6c0ep-71);
  p = sb_dd_step(p, x, -0x1.c02db40040b7ep-11, -0x1.acacd08517f69p-66);
  p = sb_dd_step(p, x, 0x1.565bcd0e6a53fp-8, -0x1.0e333fe94632bp-63);
  p = sb_dd_step(p, x, -0x1.b82ce31288b51p-6, 0x1.105bb8dea1da8p-61);
  p = sb_dd_step(p, x, 0x1.ce2f21a042be2p-4, -0x1.2871d2465406ep-58);
  p = sb_dd_step(p, x, -0x1.812746b0379e7p-2, 0x1.ee12e4a773e76p-57);
  p = sb_dd_step(p, x, 0x1.20dd750429b6dp+0, 0x1.1ae3a914fdf6ap-56);
  return sb_dd_normal(p);
}

// erf(a) / a, where x = a^2.
static inline sb_dd sb_dd_erf_series(sb_dd x, bool fine) {
  return fine ? sb_dd_fine_erf(x) : sb_dd_short_erf(x);
}

static inline double sb_dd_erf_series_error(bool fine) { return fine ? 0x1.0ap-96 : 0x1.1ap-68; }

static inline sb_dd sb_dd_short_erfc(sb_dd x) {
  double tail = -0x1.d88c819040a31p-12;
  tail = fma(tail, x.high, 0x1.a420d1a518659p-13);
  tail = fma(tail, x.high, 0x1.3f833755402a9p-10);
  tail = fma(tail, x.high, -0x1.794e23b9fdcd6p-11);
  tail = fma(tail, x.high, -0x1.0fbd390ab5e75p-9);
  tail = fma(tail, x.high, 0x1.a5634b5e3da3bp-10);
  tail = fma(tail, x.high, 0x1.a7e60bc1daf1ep-9);
  tail = fma(tail, x.high, -0x1.86d77a8afd253p-9);
  tail = fma(tail, x.high, -0x1.65cd8aa99298ap-8);
  tail = fma(tail, x.high, 0x1.4305ef0123a89p-8);
  tail = fma(tail, x.high, 0x1.598b87a233207p-7);
  tail = fma(tail, x.high, -0x1.b4908c9990f35p-8);
  tail = fma(tail, x.high, -0x1.737484cb5aa89p-6);
  tail = fma(tail, x.high, 0x1.50986c861470ep-9);
  tail = fma(tail, x.high, 0x1.90cef4faae297p-5);
  tail = fma(tail, x.high, 0x1.0d063a069c4bcp-5);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, -0x1.4840e7f0f616dp-4, -0x1.835df75321d66p-65);
  p = sb_dd_step(p, x, -0x1.69f6ccee80a1ep-3, -0x1.655a83c695244p-57);
  p = sb_dd_cancelling_step(p, x, -0x1.cb1666b3b1d03p-5, -0x1.b326fd6a0d7a7p-60);
  p = sb_dd_step(p, x, 0x1.8c9813f769848p-2, 0x1.04bf206da230bp-59);
  p = sb_dd_step(p, x, 0x1.0a65e66cf4c05p+0, -0x1.d2fe640417f37p-54);
  p = sb_dd_step(p, x, 0x1.a267a16203102p+0, -0x1.2ba7d123f7792p-54);
  p = sb_dd_step(p, x, 0x1.eccbcbc66a155p+0, -0x1.6f0bdeccdc33ep-56);
  p = sb_dd_step(p, x, 0x1.d671b460d55aap+0, 0x1.13bd9a5a90e98p-54);
  p = sb_dd_step(p, x, 0x1.792f364cf2bb8p+0, 0x1.2c5cfe686ffecp-54);
  p = sb_dd_cancelling_step(p, x, 0x1.02bfff5f3fe78p+0, -0x1.7f9d0c9bc02c4p-54);
  p = sb_dd_cancelling_step(p, x, 0x1.32b1220caf334p-1, 0x1.289da0b41cd56p-57);
  p = sb_dd_cancelling_step(p, x, 0x1.3b35b725c71c9p-2, 0x1.5584c39951b59p-59);
  return sb_dd_normal(p);
}

static inline sb_dd sb_dd_fine_erfc(sb_dd x) {
  double tail = -0x1.efa231aafeb4ep-15;
  tail = fma(tail, x.high, -0x1.a92d91f94aab1p-17);
  tail = fma(tail, x.high, 0x1.965cdb93295acp-13);
  tail = fma(tail, x.high, -0x1.6005896bd4e81p-17);
  tail = fma(tail, x.high, -0x1.62870cfd58333p-12);
  tail = fma(tail, x.high, 0x1.1b632105aaf36p-13);
  tail = fma(tail, x.high, 0x1.b381063c7075ep-12);
  tail = fma(tail, x.high, -0x1.85d8ce4673dcp-12);
  tail = fma(tail, x.high, -0x1.8d2aef5e150d6p-12);
  tail = fma(tail, x.high, 0x1.6a95892549664p-11);
  tail = fma(tail, x.high, 0x1.a6187074ef084p-13);
  sb_dd p = sb_dd_of(tail, 0.0);
  p = sb_dd_step(p, x, -0x1.195fca955dc5ep-10, 0x1.bc240876b414ep-65);
  p = sb_dd_cancelling_step(p, x, 0x1.334a9a679adcfp-13, 0x1.609c9028982eep-67);
  p = sb_dd_step(p, x, 0x1.92ad2c27611p-10, 0x1.d9be4ecce16p-64);
  p = sb_dd_cancelling_step(p, x, -0x1.78132f0a07861p-11, 0x1.7cac1b09679c3p-66);
  p = sb_dd_step(p, x, -0x1.1d274d686b038p-9, -0x1.102741a55a336p-67);
  p = sb_dd_cancelling_step(p, x, 0x1.a63652661afe9p-10, -0x1.051b882e6ddb6p-65);
  p = sb_dd_step(p, x, 0x1.aad13ac6801ccp-9, -0x1.ecfc511d893a4p-64);
  p = sb_dd_cancelling_step(p, x, -0x1.86fe2539644d7p-9, 0x1.16863611ca847p-63);
  p = sb_dd_step(p, x, -0x1.66063d8b6532bp-8, 0x1.bded2ec0db51fp-66);
  p = sb_dd_cancelling_step(p, x, 0x1.430994214944fp-8, 0x1.3a6c99783675dp-62);
  p = sb_dd_step(p, x, 0x1.598e9341c3354p-7, 0x1.13d95ebbd8dc4p-61);
  p = sb_dd_cancelling_step(p, x, -0x1.b490fcfbb0703p-8, 0x1.3cdde6884b85fp-62);
  p = sb_dd_step(p, x, -0x1.7374a2713c3b4p-6, -0x1.ccf51ee1aa127p-63);
  p = sb_dd_cancelling_step(p, x, 0x1.50987ec75973cp-9, -0x1.98137221a7d64p-63);
  p = sb_dd_step(p, x, 0x1.90cef5c464035p-5, -0x1.c45042b5ca7c5p-59);
  p = sb_dd_cancelling_step(p, x, 0x1.0d0639f67a797p-5, 0x1.725e54ee9b9afp-59);
  p = sb_dd_step(p, x, -0x1.4840e7f49aa63p-4, 0x1.8c03a9f4e9e73p-58);
  p = sb_dd_step(p, x, -0x1.69f6ccee5a863p-3, 0x1.a6c0d02bd735dp-57);
  p = sb_dd_cancelling_step(p, x, -0x1.cb1666b386326p-5, 0x1.ab848f5936db9p-59);
  p = sb_dd_step(p, x, 0x1.8c9813f769112p-2, 0x1.b66a0ab62efb7p-57);
  p = sb_dd_step(p, x, 0x1.0a65e66cf4bb7p+0, -0x1.9927f20b85b5bp-54);
  p = sb_dd_step(p, x, 0x1.a267a16203108p+0, 0x1.831173779cf0cp-55);
  p = sb_dd_step(p, x, 0x1.eccbcbc66a155p+0, 0x1.e3f4b6dc0e025p-54);
  p = sb_dd_step(p, x, 0x1.d671b460d55aap+0, 0x1.c6e5d4d88e799p-55);
  p = sb_dd_step(p, x, 0x1.792f364cf2bb8p+0, 0x1.2ac872922b5a2p-54);
  p = sb_dd_cancelling_step(p, x, 0x1.02bfff5f3fe78p+0, -0x1.7f79dd3cad8f6p-54);
  p = sb_dd_cancelling_step(p, x, 0x1.32b1220caf334p-1, 0x1.289eb46c8c8a9p-57);
  p = sb_dd_cancelling_step(p, x, 0x1.3b35b725c71c9p-2, 0x1.55843c89940b8p-59);
  return sb_dd_normal(p);
}

// e^(a^2) erfc(a) / q, where x + 9/16 = q = 4 / (a + 4).
static inline sb_dd sb_dd_erfc_series(sb_dd x, bool fine) {
  return fine ? sb_dd_fine_erfc(x) : sb_dd_short_erfc(x);
}

static inline double sb_dd_erfc_series_error(bool fine) { return fine ? 0x1.59p-93 : 0x1.72p-68; }

declare function reinsTell(json: string): void; // EVENT_BINDING in scripts.py; only in the isolated world
declare const settings: { isPrivate: boolean; hasWindow: boolean }; // from hook_script; only in the hook

// What Chromium has and TypeScript does not list.
declare var navigation: any, IdleDetector: any;
interface CSSStyleDeclaration { webkitTextSecurity: string }

// The code tells elements apart by their tags, which TypeScript cannot follow.
interface Element { isContentEditable?: boolean; maxLength?: number; type?: string; value?: any }
interface PerformanceEntry { domContentLoadedEventEnd?: number; responseEnd?: number; responseStatus?: number }
